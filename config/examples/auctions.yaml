# The best menu for nine plots of land, from 500 past buyers.
cases:
  auctions:
    plots:
      input: auctions/bids.txt
      menu_size: 32
      steps: 150
      flow: {steps: 100}
