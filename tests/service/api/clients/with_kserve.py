"""Print what KServe's client is answered, for tensors in JSON and in binary."""

import asyncio
import json
import sys

import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig


async def main(url, model):
    client = InferenceRESTClient(RESTConfig(protocol="v2"))
    assert await client.is_server_ready(url)
    assert await client.is_model_ready(url, model)
    for binary in False, True:
        size, colour = InferInput("size", [2], "FP32"), InferInput("colour", [2], "BYTES")
        size.set_data_from_numpy(np.array([9, 1], np.float32), binary)
        colour.set_data_from_numpy(np.array(["red", "green"], object), binary)
        response = await client.infer(url, InferRequest(model, [size, colour]), model_name=model)
        print(json.dumps(response.get_output_by_name("prediction").as_numpy().tolist()))


asyncio.run(main(*sys.argv[1:]))
