# The retail tools of tau-bench answer a failure with text that begins "Error".
tools:
  find_user_id_by_email: &read
    side_effecting: false
    failure_when: {matches: "^Error"}
  find_user_id_by_name_zip: *read
  get_user_details: *read
  get_order_details: *read
  get_product_details: *read
  list_all_product_types: *read
  calculate: *read
  think: *read
  cancel_pending_order: &write
    side_effecting: true
    failure_when: {matches: "^Error"}
  exchange_delivered_order_items: *write
  modify_pending_order_address: *write
  modify_pending_order_items: *write
  modify_pending_order_payment: *write
  modify_user_address: *write
  return_delivered_order_items: *write
  transfer_to_human_agents: *write
