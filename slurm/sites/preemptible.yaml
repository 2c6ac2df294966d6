# A job array of small, short jobs, which fit the gaps in a queue and lose little when preempted.
# To adapt it, copy it and give the copy's path to --site. See docs/site-profiles.md.
array: 32
cores_per_node: 4
time: 2h
max_requeues: 1000

# Sites name their preemptible queue by a partition or by a QOS.
# partition: scavenger
# qos: preempt
