# Two earlier tasks have failed.
mkdir queue
for number in 15 16; do echo "Brief $number" > "queue/letter-$number.txt"; done
habeas work translate --once || true

echo "Guten Tag." > letter-17.txt
cat > agent.sh <<'END'
mkdir -p out
echo "Good day." > "out/$HABEAS_TASK_ID.md"
echo "done $HABEAS_TASK_ID" >> journal.log
END
