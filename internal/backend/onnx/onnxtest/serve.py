"""Checks and runs one ONNX model for each line of JSON on the standard input."""
import base64
import json
import sys

import numpy as np
import onnx
import onnxruntime


def shapes(ports):
    return {port.name: port.shape for port in ports}


def serve(request):
    model = onnx.load(request["Path"])
    onnx.checker.check_model(model, full_check=True)
    assert all(node.domain == "" for node in model.graph.node), "an op is not standard"
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(request["Path"], options)
    inputs, outputs = shapes(session.get_inputs()), shapes(session.get_outputs())
    reply = {"Inputs": inputs, "Outputs": outputs, "Metadata": session.get_modelmeta().custom_metadata_map}
    if request["Inputs"] is not None:
        given = {name: np.frombuffer(base64.b64decode(text), "<f4").reshape(inputs[name]) for name, text in request["Inputs"].items()}
        results = zip(outputs, session.run(None, given))
        reply["Values"] = {name: base64.b64encode(values.astype("<f4").tobytes()).decode() for name, values in results}
    return reply


for line in sys.stdin:
    try:
        answer = serve(json.loads(line))
    except Exception as error:  # the test reports it
        answer = {"Error": repr(error)}
    print(json.dumps(answer), flush=True)
