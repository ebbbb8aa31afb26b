agent: agent:run
cases: ../shop/cases.yaml
contracts: ../shop/contracts.yaml
evals: [tracelint]
env:
  PYTHONPATH: ../shop
  PYDANTIC_AI_NO_VERSION_CHECK: 1
