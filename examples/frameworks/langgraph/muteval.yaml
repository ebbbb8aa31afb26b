agent: agent:run
cases: ../shop/cases.yaml
contracts: ../shop/contracts.yaml
evals: [tracelint]
env:
  PYTHONPATH: ../shop
  LANGSMITH_TRACING: "false"
  LANGCHAIN_TRACING_V2: "false"
