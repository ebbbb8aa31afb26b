# muteval record   runs the agent on each case, and writes recordings/
# muteval run      replays them with faults, and scores the evals
version: 1

# A function that takes a case, as a dict, and returns the answer. For any other program:
#   command: [node, agent.mjs]
agent: starter_agent:run

cases:
  - {id: a100, input: "Charge $50 for order A100.", order_id: A100, amount: 50}
  - {id: b200, input: "Charge $12 for order B200.", order_id: B200, amount: 12}

contracts: contracts.yaml

evals:
  - contains: successful
  - tracelint
