"""What training gives, the models that are pruned from it, and their stored form."""
