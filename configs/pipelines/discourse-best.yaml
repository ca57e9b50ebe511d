# What `auto` trains in an hour.
task: discourse
time: 1h
