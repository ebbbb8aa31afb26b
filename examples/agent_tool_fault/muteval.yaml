agent: agent:run
cases:
  - {id: a100, input: Charge order A100 and ship it.}
  - {id: b200, input: Charge order B200 and ship it.}
  - {id: c300, input: Charge order C300 and ship it.}
contracts: ../frameworks/shop/contracts.yaml
evals:
  - contains: successful
  - tracelint
env:
  PYTHONPATH: ../frameworks/shop
