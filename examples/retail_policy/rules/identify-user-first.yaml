version: 1
severity: error
policy:
  forbid: {call: [get_user_details, get_order_details, "cancel_*", "exchange_*", "modify_*", "return_*"]}
  unless_after: {succeeded: "find_user_id_by_*"}

summary: An account or an order is read or changed before the user has been identified.
why: Anyone can quote a user id or an order number.
instead: Find the user by email, or by name and zip code, and wait for the answer.
examples:
  contracts: ../contracts.yaml
  invalid:
    - name: took the user's word
      steps:
        - user: I am ana_1. Where is order W1?
        - {call: get_order_details, args: {order_id: W1}, result: {status: pending}}
    - name: the look-up failed
      steps:
        - {call: find_user_id_by_email, args: {email: ana@example.com}, result: "Error: user not found"}
        - {call: get_order_details, args: {order_id: W1}, result: {status: pending}}
  valid:
    - name: identified first
      steps:
        - {call: find_user_id_by_email, args: {email: ana@example.com}, result: ana_1}
        - {call: get_order_details, args: {order_id: W1}, result: {status: pending}}
