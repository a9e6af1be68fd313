"""What the cluster files run on their nodes.

ray up ─► setup.sh ─► `head` ─► boot.sh ◄─ cron, after a reboot
                                   └─► Supervisor ─┬─► Redis
                                                   ├─► `service`: Ray, then deploy.yaml
                                                   └─► the archiver
"""
