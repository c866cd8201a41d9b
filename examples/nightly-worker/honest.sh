clone

habeas run nightly
habeas audit ../home/agent.log

received
