sources:
  marketing:
    engine: { type: bigquery, project: "${GOOGLE_CLOUD_PROJECT}" }
    policy:
      tables: [marketing.campaigns, marketing.site_searches]
      limits: { scan: 1GB }
      budgets:
        - { per: user, window: day, scan: 20GB }
      rules:
        - name: unlaunched
          unless: [finance]
          denyValues: [{ column: marketing.campaigns.brand, values: [Zenith] }]
    measures: marketing.yaml

  supply:
    engine:
      type: databricks
      host: ${DATABRICKS_HOST}
      warehouse: ${DATABRICKS_WAREHOUSE_ID}
      catalog: main
      identity: user
    policy:
      tables: [supply.deliveries]
    measures: supply.yaml
