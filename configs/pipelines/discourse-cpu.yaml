# What `auto` trains in ten minutes.
task: discourse
time: 10m
