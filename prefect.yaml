# Deployments for a process work pool whose workers have survflow installed: `prefect deploy --all`.
# Paths are the worker's; docker/compose.yaml mounts /data and /out.
name: survflow
pull: []

definitions:
  shared: &shared
    work_pool:
      name: survflow
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW

deployments:
  - name: nightly
    <<: *shared
    entrypoint: survflow.flows.training:train
    parameters:
      config: /data/config.yaml
      overrides: [name=team-model]
    schedules:
      - cron: "0 2 * * *"

  - name: daily
    <<: *shared
    entrypoint: survflow.flows.scoring:score
    parameters:
      model: team-model@champion
      data: /data/records.csv
      out: /out/risks.csv
    schedules:
      - cron: "0 6 * * *"

  - name: weekly
    <<: *shared
    entrypoint: survflow.flows.monitoring:monitor
    parameters:
      model: team-model@champion
      data: /data/records.csv
    schedules:
      - cron: "0 7 * * 1"
