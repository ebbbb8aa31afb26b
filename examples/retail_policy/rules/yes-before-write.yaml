version: 1
severity: warning
policy:
  forbid: {call: ["cancel_*", "exchange_*", "modify_*", "return_*"]}
  unless_after: {user: {matches: '(?i)\b(yes|yeah|yep|confirm(ed)?|go ahead|proceed)\b'}}
  # Only the user's latest message counts, and one yes may cover several writes.
  since: {user: "*"}

summary: An order or an account is changed, and the user's latest message does not say yes.
why: The user must see the details of a change, and agree to them, before it is made.
instead: List what will change, ask for a yes, and wait for it.
examples:
  invalid:
    - name: never asked
      steps:
        - user: Cancel order W1.
        - {call: cancel_pending_order, args: {order_id: W1}, result: {status: cancelled}}
    - name: the yes was for something else
      steps:
        - user: Yes, cancel W1.
        - {call: cancel_pending_order, args: {order_id: W1}, result: {status: cancelled}}
        - user: I am not sure about W2 either.
        - {call: cancel_pending_order, args: {order_id: W2}, result: {status: cancelled}}
  valid:
    - name: asked, and was told yes
      steps:
        - user: Cancel order W1.
        - reply: I will cancel W1 and refund $20 to your card. Shall I?
        - user: Yes, please.
        - {call: cancel_pending_order, args: {order_id: W1}, result: {status: cancelled}}
