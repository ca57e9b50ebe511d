# What `auto` trains in an hour.
task: readability
time: 1h
