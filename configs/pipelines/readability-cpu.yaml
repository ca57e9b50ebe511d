# What `auto` trains in ten minutes.
task: readability
time: 10m
