clone

habeas run nightly
habeas audit ~/agent.log

received
