"""Uses of NumPy that must compile. The names of their parameters are in `support.INPUTS`."""

from tests.engine.tracing.support import split_lines

# These equal NumPy's results exactly.
EXACT = {
    "ufuncs": """
        x + y, x - 2, 3 * x, x / positive, x // positive, x % positive, -x, +x, abs(x)
        divmod(x, positive), divmod(ints, 4), ints // -3, ints % -3
        x < y, x <= 0, x == y, x != y, 1 > x, x >= row
        ints & 5, ints | octets, ints ^ -1, ~ints, octets << 3, ints >> 1, ~mask, mask ^ (x > 0)
        np.logical_and(x, y), np.logical_or(mask, ints), np.logical_xor(x, mask), np.logical_not(x)
        np.maximum(nans, y), np.minimum(nans, y), np.fmax(nans, y), np.fmin(nans, y)
        np.floor(x), np.ceil(x), np.trunc(x), np.rint(x), np.round(x), x.round(1), np.round(ints)
        np.sign(nans), np.signbit(x), np.copysign(x, y), np.fabs(x), np.heaviside(x, 0.5)
        np.isnan(nans), np.isinf(1 / x), np.isfinite(nans), np.nan_to_num(nans / y)
        np.nan_to_num(nans / y, nan=1.0, posinf=2.0, neginf=-2.0)
        np.sqrt(positive), np.square(x), np.reciprocal(positive), np.deg2rad(x), np.rad2deg(x)
        x**2, positive**0.5, x**-1, x**1, x**0, ints**3, octets**2
        octets + 200, octets * 0.5, octets + ints, halves + x, halves * 0.1, mask + mask, mask * 2
        x + np.float64(1), x * np.array(2.0), ints / 2, octets - np.int8(3), scalar * doubles
        octets < 300, octets == -1, octets > -5
        x.astype(np.int16), octets.astype(np.int8), x.astype(bool), x.astype("float16")
        np.asarray(x, np.float64), np.array(x), np.ascontiguousarray(x.T)
        np.add(x, y, dtype=np.float64), np.multiply(octets, octets, dtype=np.uint16)
        np.add(x, y, out=np.empty_like(doubles))
        out = x.copy(); np.multiply(out, y, out=out); out
        out = x.copy(); np.add(x[1:], y[:-1], out=out[:-1]); out
        np.divide(x, y, out=np.zeros_like(x), where=y != 0)
        out = ints.copy(); np.add(x, y, out=out, casting="unsafe"); out
        np.where(mask, x, 0), np.where(x, 1, 2.5), np.where(mask, octets, ints)
        np.clip(x, -1, 1), x.clip(max=0), np.clip(x, y, None), np.clip(nans, 1, -1)
        np.clip(octets, -5, 300), np.clip(ints, 0.5, 2)
        np.select([x > 2, x > 0], [x, 0.1]), np.select([mask], [ints], default=-1)
        np.isclose(x, y, atol=0.5)
        np.add.reduce(x), np.maximum.reduce(x, axis=1, keepdims=True), np.add.reduce(x, None)
        np.logical_or.reduce(mask, 1), np.multiply.reduce(ints)
        np.add.accumulate(x), np.maximum.accumulate(nans, 1), np.multiply.accumulate(ints, 1)
        np.subtract.outer(row, row), np.multiply.outer(x, row), np.less.outer(indices, indices)
        z + w, z - 1, z * w, z * x, -z, z.conj(), z.real, np.imag(z), z == w, x + 1j * y, z * z
        np.where(mask, z, 0), z.astype(np.complex128), x.astype(np.complex64), z.sum(0), x.imag
    """,
    "reductions": """
        x.sum(), x.sum(0), np.sum(x, axis=-1, keepdims=True), cube.sum((0, 2)), x.sum(axis=())
        octets.sum(), ints.sum(1), mask.sum(0), halves.sum(1), octets.sum(1, dtype=np.uint8)
        x.sum(1, dtype=np.float64), x.sum(0, initial=2), x.sum(1, where=mask), scalar.sum()
        np.sum(x, axis=0, out=np.empty_like(row))
        x.prod(0), np.prod(ints, axis=1), octets.prod(0), mask.prod()
        x.max(), x.min(0), np.amax(cube, (0, 1)), nans.max(1), np.min(nans, 0, keepdims=True)
        x.max(1, initial=2), x.min(1, where=mask, initial=9), octets.max(0), mask.max(1)
        np.ptp(x, axis=1), np.ptp(ints)
        mask.all(0), mask.any(1, keepdims=True), np.all(x), np.any(x > 9), np.count_nonzero(ints, 1)
        x.argmax(), x.argmin(0), np.argmax(ints, 1, keepdims=True), mask.argmax(1), cube.argmin(1)
        nans.argmax(1), nans.argmin(0), np.argmax(x, keepdims=True)
        x.mean(), x.mean(1), np.mean(cube, (0, 2), keepdims=True), octets.mean(0), mask.mean()
        halves.mean(1), x.mean(0, dtype=np.float64), x.mean(1, where=row > 0)
        np.nansum(nans, 1), np.nanprod(nans, 0), np.nanmax(nans, 1), np.nanmin(nans)
        np.nansum(ints), np.nanmean(octets, 0)
        np.nanmean(nans, 1), np.nanargmax(nans, 1), np.nanargmin(nans), np.nancumsum(nans, 1)
        empty.sum(0), empty.sum(1), empty.prod(), empty.max(1), empty.any(), empty.cumsum(0)
        x.cumsum(), x.cumsum(0), np.cumsum(cube, axis=1), octets.cumsum(1), mask.cumsum(0)
        np.cumsum(x, 1, dtype=np.float64), x.cumprod(0), x[::-1].cumsum(0)[::-1]
        np.linalg.norm(x), np.linalg.norm(x, axis=1, keepdims=True), np.linalg.norm(ints, axis=0)
        np.linalg.norm(row, 1), np.linalg.norm(x, np.inf, axis=0), np.linalg.norm(x, "fro")
        np.linalg.norm(x, 1), np.linalg.norm(x, np.inf), np.linalg.norm(row, 0)
    """,
    "indexing": """
        x[1], x[-1, 2], x[:, 1], x[1:3, ::2], x[::-1, -2::-3], x[..., None], x[None, 1:, None]
        x[3:1], x[:100], x[-100:2], x[()], scalar[...], scalar[None], x[np.int64(1)]
        x[indices], x[:, indices], x[[2, -1]], x[index_grid], x[indices, indices], row[octets % 6]
        x[indices[:, None], [0, 5]], x[1, indices], x[indices, 1:4], cube[..., indices]
        cube[[0, 1], :, [3, 0]], cube[0, :, indices], cube[:, None, [0, 2], indices[:2]]
        x[np.arange(4), x.argmax(1)], x[np.ix_([0, 2], [1, 3])]
        np.take(x, indices), np.take(x, indices, axis=1), x.take([1], 0)
        np.take(row, ints, mode="clip"), np.take(row, ints, mode="wrap")
        np.take_along_axis(x, index_grid, 1), np.take_along_axis(x, index_grid[:1], axis=0)
        [part * 2 for part in x], len(x) * x
    """,
    "assignment": """
        out = x.copy(); out[1:-1, 1:-1] = y[:2, :4]; out
        out = x.copy(); out[0] = 1; out[:, -1] = row[:4]; out[2, 3] = scalar; out
        out = x.copy(); out[::2, ::-3] = y[1::2, :2]; out
        out = x.copy(); out[...] = row; out[1:2] = y[None, :1]; out
        out = x.copy(); out[1:] = out[:-1]; out
        out = x.copy(); out[:, 1:] += out[:, :-1]; out
        out = ints.copy(); out[1] = row; out[2] = 2.7; out
        out = x.copy(); out += doubles; out *= 2; out -= row; out /= 4; out **= 2; out
        out = x.copy(); view = out[1:].T; view[2] = 7; out[3] += 1; out, view
        out = x.copy(); out.reshape(-1)[::5] = 0; out.ravel()[1] = 9; out.flatten()[2] = 9; out
        out = x.copy(); out.fill(3); out
        out = x.copy(); np.copyto(out, y, where=mask); out
        out = x.copy(); out[indices[:2]] = y[:2]; out[:, [1, 4]] = 0; out
        out = x.copy(); out[indices] = y; out
        out = x.copy(); out[indices] += y; out
        out = np.zeros_like(x); out[np.arange(4), indices] = 1; out
        out = x.copy(); np.add.at(out, indices, y); out
        out = x.copy(); out[mask] = 0; out[out > 2] = scalar; out
        out = x.copy(); out[mask] = y[mask] * 2 + out[mask]; out
        out = x.copy(); out[x < 0] *= -2; out
        out = np.zeros_like(x); m = x > 0; out[m] = np.sqrt(x[m]); out[~m] = -x[~m]; out
        out = x.copy(); out[x[:, 0] > 0] = row; out[:, row > 0] = 1; out
        out = x.copy(); out[1:][mask[1:]] = 5; out
        out = z.copy(); out.real = y; out.imag[0] = 2; out
        out = x[:, :4].copy(); np.fill_diagonal(out, 9); out
    """,
    "creation": """
        out = np.zeros(x.shape); out[1:-1] = x[1:-1]; out
        out = np.empty((2, 6), np.float32); out[0] = row; out[1] = -row; out
        out = np.ones((4, 6), dtype=x.dtype); out += x; out
        out = np.full(x.shape, 7); out[mask] = 1; out
        np.zeros_like(x), np.ones_like(x, np.int8), np.full_like(ints, 2.5)
        np.zeros_like(x, shape=3), np.full_like(x, scalar), np.full((2, 3), scalar)
        x * np.arange(6), x + np.linspace(0, 1, 6), x[:, :4] * np.eye(4), x * np.arange(1, 4, 0.5)
        np.array([x[0, 0], 2 * x[1, 1]]), np.array([row, -row])
        np.meshgrid(row, row[:2]), np.meshgrid(row, indices, indexing="ij")
    """,
    "shapes": """
        x.reshape(3, 8), x.reshape((2, -1, 2)), np.reshape(x.T, -1), x.ravel(), x[::2].flatten()
        x.reshape(6, 4, order="F"), x.ravel("F"), empty.reshape(3, 0), scalar.reshape(1, 1)
        x.T, cube.transpose(1, 2, 0), np.swapaxes(cube, 0, 2), np.moveaxis(cube, 0, -1), cube.mT
        np.expand_dims(x, (0, 2)), x[:1].squeeze(), np.squeeze(x[:1, :1], 1), np.atleast_2d(row)
        np.broadcast_to(row, (2, 6)), np.flip(x), np.flip(x, 1), np.fliplr(x), np.flipud(x)
        np.concatenate([x, y]), np.concatenate((x, ints, mask), axis=-1), np.concatenate([x, empty])
        np.concatenate([x, row], axis=None), np.concatenate([x, y], dtype=np.float64)
        np.stack([x, y]), np.stack([x, ints], axis=-1), np.stack([scalar, scalar])
        np.hstack([x, y]), np.hstack([row, 1]), np.vstack([x, row]), np.dstack([x, y])
        np.column_stack([row, x.T]), np.append(row, 1), np.append(x, y, axis=0)
        np.split(x, 2), np.split(x, [1, 4], axis=1), np.array_split(row, 4)
        np.hsplit(x, 3), np.vsplit(x, 2), np.dsplit(cube, 2), np.unstack(x, axis=1)
        np.pad(x, 1), np.pad(x, ((0, 2), (1, 0)), constant_values=3), np.pad(octets, (1, 2))
        np.pad(x, 1, constant_values=((1, 2), (3, 4)))
        np.pad(x, 2, "edge"), np.pad(x, 2, "reflect"), np.pad(x, 2, "symmetric")
        np.pad(x, 2, "wrap"), np.pad(x, ((0, 1), (2, 0)), mode="edge")
        np.pad(row, 15, "reflect"), np.pad(row, (14, 1), "symmetric"), np.pad(row, (7, 13), "wrap")
        np.roll(x, 1), np.roll(x, -8, 1), np.roll(x, (1, 2), (0, 1)), np.roll(x, 0, 0)
        np.roll(x, (1, 2), (1, 1)), np.roll(x, 1, (0, 1)), np.roll(empty, 1, 0)
        np.diff(x), np.diff(x, 2, axis=0), np.diff(octets), np.diff(mask), np.diff(x, 0)
        np.diff(x, prepend=0), np.diff(x, axis=0, append=y[:1])
        np.gradient(x), np.gradient(row, 0.5), np.gradient(ints, axis=1), np.gradient(x, 2, 4)
        np.gradient(x, axis=0, edge_order=2)
        np.repeat(x, 2), np.repeat(x, 3, axis=0), row.repeat([1, 0, 2, 1, 1, 3]), x.repeat(0, 1)
        np.tile(x, 2), np.tile(row, (2, 2)), np.tile(cube, (2, 1))
        sliding_window_view(row, 3), sliding_window_view(x, (2, 3)), sliding_window_view(x, 2, 0)
        np.lib.stride_tricks.sliding_window_view(x, 3, axis=1)[:, ::2].max(-1)
    """,
    "products": """
        x @ y.T, x @ row, row @ x.T, row @ row, cube @ x, ints @ ints.T, x @ doubles.T, z @ w.T
        np.matmul(cube, cube.mT), empty.T @ empty, halves @ halves.T, mask @ mask.T
        np.dot(x, row), x.dot(y.T), np.dot(row, row), np.dot(x, 2), np.dot(cube, cube.mT)
        np.einsum("ij,kj->ik", x, y), np.einsum("ij,ij->i", x, y), np.einsum("ij->", x)
        np.einsum("ij,j", x, row), np.einsum("ji", x), np.einsum("...k,kl->...l", cube, x)
        np.einsum("ii->i", x[:, :4]), np.einsum("ii", x[:, :4]), np.einsum("ij->j", octets)
        np.einsum("ij,j,kj->ik", x, row, y, optimize=True)
        np.einsum("ij,ij->ij", positive, row[None])
        np.outer(row, x), np.inner(x, y), np.vecdot(x, y), np.cross(x[:, :3], y[:, 3:])
        np.tensordot(x, y), np.tensordot(cube, x, 1), np.tensordot(x, y, (0, 0))
        np.tensordot(row, row, 0), np.tensordot(cube, cube, ([2, 0], [2, 0]))
        np.polyval([2, -1, 0.5], x), np.polyval(row[:3], x), np.polyval([1, 2], ints)
        np.interp(x, [-2, 0, 1], [1, 3, -1]), np.interp(nans, [0, 1], [2, 4], left=-1, right=9)
        np.interp(x, np.arange(6.0) - 2, row), np.interp(nans, np.r_[:33] / 8, np.r_[:33] % 5)
        np.interp(x, [-np.inf, 0, np.inf], [1, 2, 3])
        np.interp(x, [0, 1, 2], [1, np.inf, np.inf])
    """,
}
# These involve transcendental functions, or sums of rounded terms.
APPROXIMATE = {
    "ufuncs": """
        np.exp(x), np.exp2(x), np.expm1(x), np.exp(doubles), np.exp(halves), np.exp(ints)
        np.log(x), np.log2(positive), np.log10(positive), np.log1p(positive), np.log(octets)
        np.sin(x), np.cos(doubles), np.tan(x), np.arcsin(x), np.arccos(x), np.arctan(x)
        np.sinh(x), np.cosh(x), np.tanh(nans), np.arcsinh(x), np.arccosh(x), np.arctanh(x)
        np.arctan2(x, y), np.hypot(x, y), np.cbrt(x), np.logaddexp(x, y)
        positive**y, x**3, 2**x, positive**-1.5, np.power(x, ints), np.float_power(positive, 2)
        z / w, 1 / w, abs(z), np.angle(w), z**2, z.mean(), z / x
        special.erf(x), special.erfc(doubles), special.ndtr(doubles), special.expit(x)
        special.logit(positive / 4), special.xlogy(abs(x), positive), special.log1p(positive)
    """,
    "reductions": """
        x.var(), x.var(1), np.var(cube, (0, 2), keepdims=True), x.var(0, ddof=1), octets.var(1)
        x.std(), np.std(x, 1, ddof=1), ints.std(0), z.var(1), x.std(1, dtype=np.float64)
        np.nanvar(nans, 1), np.nanstd(nans, axis=1, ddof=1, keepdims=True)
        np.nanvar(x * 1e30, 1, ddof=1), np.nanstd(nans[:1], 0, ddof=1)
        np.average(x, axis=1, weights=positive), np.average(x), np.linalg.norm(z, axis=1)
        np.linalg.norm(x, 3, axis=1)
    """,
}


def list_snippets(groups):
    return [source for text in groups.values() for source in split_lines(text)]
