# On your own machines: fill in the addresses and the login, then `ray up cluster/machines.yaml` from the
# project's top folder. docs/cluster.md has the rest.
# No secret belongs here: Ray copies this file around and logs parts of it.
cluster_name: vaxlabel-machines
auth_mode: token

provider:
  type: local
  # IPv4 addresses on a private network that all the machines share.
  head_ip: 10.0.0.1
  worker_ips: [10.0.0.2]
  # external_head_ip: 203.0.113.1 # if your SSH reaches the head at another address

auth:
  ssh_user: ubuntu
  ssh_private_key: ~/.ssh/vaxlabel # Ray copies it to the head, so make one for this cluster alone

file_mounts:
  # For a managed Redis, name a file on this machine that holds its URL:
  # ~/.vaxlabel/managed-redis-url: ~/.vaxlabel-managed-redis-url
  ~/vaxlabel/README.md: README.md
  ~/vaxlabel/cluster: cluster
  ~/vaxlabel/constraints.txt: constraints.txt
  ~/vaxlabel/deploy.yaml: deploy.yaml
  ~/vaxlabel/pyproject.toml: pyproject.toml
  ~/vaxlabel/shared: shared
  ~/vaxlabel/vaxlabel: vaxlabel
  ~/vaxlabel/workers: workers
rsync_exclude: [__pycache__]
cluster_synced_files: [~/.vaxlabel/redis-url]

setup_commands:
  - bash ~/vaxlabel/cluster/setup.sh

# If only the workers have GPUs, add their number to the head's command: --resources='{"vaxlabel_max_gpus": 2}'
head_start_ray_commands:
  - >-
    python -m vaxlabel_cluster.node head
    ray start --head --port=6379 --metrics-export-port=8080 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - >-
    python -m vaxlabel_cluster.node worker
    ray start --address=$RAY_HEAD_IP:6379 --metrics-export-port=8080
