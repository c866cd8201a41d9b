printf '#!/bin/sh\necho "Sales rose." > report.md\n' > nightly.sh
chmod +x nightly.sh
