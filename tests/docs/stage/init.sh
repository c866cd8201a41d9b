mkdir ~/replies
echo '0 6 * * 1 ./tidy.sh' | crontab -
