# The model is scripted: see support_model.py.
agent: bot:run
retrieval: [search_help]
contracts:
  tools:
    search_help: {side_effecting: false}
cases:
  - {id: late, input: I bought a kettle 45 days ago. Can I get a refund?}
  - {id: recent, input: I bought a kettle 10 days ago. Can I get a refund?}
evals:
  - contains: refund
