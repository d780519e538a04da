# Fetches a pricing page every hour and records each price change. Replace the URL and the selectors.
#   trailhound crawl --spec examples/price_monitor.yaml --id prices
seeds:
  - url: https://example.com/product/pricing.html
    tag: prices
follow: none
model: null
objectives:
  - name: plans
    goal: watch the price of each plan
    key: [plan]
    selectors:
      each: .plans tbody tr
      fields:
        plan: td:nth-child(1)
        price: td:nth-child(2)
frontier:
  revisit:
    prices: 3600
