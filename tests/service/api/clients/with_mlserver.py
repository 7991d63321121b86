"""Print what MLServer's codecs make of the answers to a data frame, and to tensors."""

import json
import sys
from urllib.request import urlopen

import numpy as np
import pandas as pd
from mlserver.codecs import NumpyCodec, PandasCodec, StringCodec
from mlserver.types import InferenceRequest, InferenceResponse, MetadataModelResponse

url = "{}/v2/models/{}".format(*sys.argv[1:])
assert len(MetadataModelResponse.model_validate_json(urlopen(url).read()).inputs) == 2
frame = pd.DataFrame({"size": [9, np.nan], "colour": ["red", "green"]})
tensors = [NumpyCodec.encode_input("size", np.array([9, 1])), StringCodec.encode_input("colour", ["red", "green"])]
for request in PandasCodec.encode_request(frame, use_bytes=False), InferenceRequest(inputs=tensors):
    response = InferenceResponse.model_validate_json(urlopen(f"{url}/infer", request.model_dump_json().encode()).read())
    assert NumpyCodec.decode_output(response.outputs[1]).shape == (2, 2)
    print(json.dumps(StringCodec.decode_output(response.outputs[0])))
