"""The lines of `catalogue.jsonl` that opsrt rejects or answers differently, by reason."""

# Each key is a reason, and its value has the line numbers, counted from 1.
LINES_BY_REASON = {
    # General ops
    "ND4J ignores a surplus input or argument.": [236, 303, 836, 837, 926, 934],
    "ND4J ignores a targ of selu, where opsrt reads alpha.": [740],
    "opsrt promotes float32 and int32 to float64, as NumPy does.": [394],
    "opsrt's logical ops return booleans, not the dtype of their inputs.": [234, 235],
    "Without an axis, opsrt's reverse reverses every axis.": [232],
    "opsrt's select broadcasts a row vector, with which ND4J selects rows.": [1268],
    "opsrt's toggle_bits takes one array.": [984],
    "A scalar has no axis 0 to permute.": [1283],
    "ND4J's test supplies a boolean output; ismax returns the dtype of its input.": [209],
    "The expected integer differs from the input's bits by 208 units in the last place.": [538],
    # Convolution and pooling
    "sru_bp takes the forward cell states, and returns a weight gradient for each sample.": [211],
}
