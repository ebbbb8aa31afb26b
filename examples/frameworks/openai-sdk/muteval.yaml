agent: agent:run
cases: ../shop/cases.yaml
contracts: ../shop/contracts.yaml
evals: [tracelint]
env:
  PYTHONPATH: ../shop
