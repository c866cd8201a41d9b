#!/bin/sh
mkdir -p reports
cat > "reports/$(date +%F).md" <<END
# Sales report for $(date +%F)

## Orders
We took $$ orders today, and most of them came from the shop in the old town.

## Risks
The supplier of paper is late again, so the stock may run out within the week.
END
