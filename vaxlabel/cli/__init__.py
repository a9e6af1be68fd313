"""The `vaxlabel` command. Each command imports its heavy modules itself, so that help is instant."""
