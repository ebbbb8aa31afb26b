version: 1
tools:
  charge_card:
    side_effecting: true  # never run in a replay
    failure_when: {pointer: /status, in: [declined]}
    schema:
      type: object
      required: [order_id, amount]
      properties:
        order_id: {type: string}
        amount: {type: number}
