"""The compilers whose own dialects are known. Each is one layer, which only this table and its own folders name."""

_DIALECTS = {
    "iree": "flow hal stream util iree_codegen iree_gpu iree_linalg_ext iree_tensor_ext iree_vector_ext",
}
LAYERS = {dialect: layer for layer, dialects in _DIALECTS.items() for dialect in dialects.split()}
"""For each dialect, the folder with its rows, evaluators and lowerings."""
HOST_DIALECTS = ("flow", "hal", "stream")
"""Outside a dispatch, their ops make the buffers and start the launches."""
ADDRESS_SPACES = {"#hal.descriptor_type": "global"}
"""The space of `gpu` that a compiler's attribute stands for."""
MAPPINGS = {"#iree_codegen.workgroup_mapping": "#gpu.block", "#iree_gpu.lane_id": "#gpu.lane"}
"""The same for the `mapping` of an `scf.forall`."""
