sed 's/^NAMES = .*/NAMES = "search_orders read_order refund_order"/' "$TESTS/mcp/shop.py" > crm_server.py
