tools:
  get_order:
    side_effecting: false
  charge_card:
    side_effecting: true
    failure_when: {pointer: /status, in: [declined]}
  ship_order:
    side_effecting: true
    failure_when: {pointer: /status, in: [rejected]}
    requires: [{tool: charge_card, same: [order_id]}]
