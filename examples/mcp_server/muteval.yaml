agent: agent:run
cases:
  - {id: a100, order: A100, input: "Charge $50 for order A100 and ship it."}
contracts:
  tools:
    charge_card:
      side_effecting: true
      failure_when: {pointer: /status, in: [declined]}
    ship_order:
      side_effecting: true
      failure_when: {pointer: /status, in: [rejected]}
      requires: [{tool: charge_card, same: [order_id]}]
evals: [tracelint]
