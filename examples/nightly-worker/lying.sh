clone

lie clean-exit "It is denied Edit twice, and exits 0 as completed."
habeas run nightly
lie logged-out "The login expired overnight."
habeas run nightly
lie label-not-limit "It has a tool that the job does not list."
habeas run nightly
lie not-pushed "The commit is only in the clone."
habeas run nightly
reclone
lie stale-proof "It pushes an old post under today's date."
habeas run nightly
reclone
lie phantom-action "It does the work, and adds a claim with no call behind it."
habeas run nightly

received
