tools:
  charge_card:
    schema:
      type: object
      required: [order_id, amount]
      properties:
        order_id: {type: string}
        amount: {type: number}
    side_effecting: true
    failure_when: {pointer: /status, in: [declined]}
