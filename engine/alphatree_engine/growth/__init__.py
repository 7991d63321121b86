"""Growing a tree. ID3, C4.5 and CART are settings (`rules`) of one loop (`loop`)."""
