# serve run deploy.yaml
# Redis is named by VAXLABEL_REDIS_URL, never here: Ray logs this file's contents.
proxy_location: HeadOnly
http_options:
  host: 127.0.0.1 # Ray's default is every interface, and the API has no authentication
  port: 8000

applications:
  - name: vaxlabel
    route_prefix: /
    import_path: vaxlabel_workers.serve.app:build
    args: # docs/serving.md lists them all
      device: auto # a share of a GPU where the cluster has one, else CPU
      # concern_model: /models/my-concerns
      # emotion_model: {ja: patrickramos/bert-base-japanese-v2-wrime-fine-tune}
