# On a cluster's head: vaxlabel deploy deploy.yaml (or serve run deploy.yaml)
# Redis is named by VAXLABEL_REDIS_URL, never here: Ray logs this file's contents.
proxy_location: HeadOnly
http_options:
  host: 127.0.0.1 # Ray's default is every interface; other machines need VAXLABEL_API_TOKEN (docs/http.md)
  port: 8000

applications:
  - name: vaxlabel
    route_prefix: /
    import_path: vaxlabel_workers.serve.app:build
    args: # docs/scaling.md lists them all
      device: auto # a share of a GPU where the cluster has or declares one, else CPU
      # max_replicas: 4 # of each model; by default, as many as the cluster has room for
      # concern_model: /models/my-concerns
      # emotion_model: {ja: patrickramos/bert-base-japanese-v2-wrime-fine-tune}
