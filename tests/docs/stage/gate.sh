mkdir tickets
echo "Please send the invoice again." > tickets/17.txt
echo "Here is the invoice." > answer.txt
