"""The whole job, put together from the layers below."""
