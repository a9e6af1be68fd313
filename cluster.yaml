# On AWS: `ray up cluster.yaml`, from this folder. docs/cluster.md has the rest.
# No secret belongs here: Ray copies this file around and logs parts of it.
cluster_name: vaxlabel
max_workers: 4
idle_timeout_minutes: 10
auth_mode: token

provider:
  type: aws
  region: us-west-2
  # `ray down` stops the instances and keeps their disks, and with them Redis's data and the archive.
  cache_stopped_nodes: true
  # With no security group named, Ray makes one that admits only SSH and the cluster's own nodes.

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources:
      CPU: 0 # no model runs here
      vaxlabel_max_gpus: 4 # GPUs are wanted, up to max_workers times the GPUs of a worker
    node_config:
      InstanceType: m6i.xlarge
      <<: &machine
        # AWS's current Deep Learning Base AMI. Workers get the very image that the head got.
        ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
        BlockDeviceMappings:
          - DeviceName: /dev/sda1
            Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true}
        MetadataOptions: {HttpTokens: required}
  gpu_worker:
    min_workers: 0
    max_workers: 4
    resources: {} # Ray looks them up
    node_config:
      InstanceType: g4dn.xlarge # one T4
      <<: *machine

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
head_setup_commands: [] # Ray's default would install boto3, unpinned

head_start_ray_commands:
  - >-
    python -m vaxlabel_cluster.node head
    ray start --head --port=6379 --metrics-export-port=8080 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - >-
    python -m vaxlabel_cluster.node worker
    ray start --address=$RAY_HEAD_IP:6379 --metrics-export-port=8080
