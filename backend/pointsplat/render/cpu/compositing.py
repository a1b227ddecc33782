"""Blends each tile's footprints front to back, a block of pixels at a time, and finds their gradients.

Both passes run front to back. The backward one gets what lies behind a splat by taking what it has
passed from the finished pixel, so the forward one need keep nothing but the order.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import prange

from pointsplat.kernels.jit import Floats, Ints, inline, kernel, next_job
from pointsplat.kernels.lanes import WIDTH, Lanes, any_of, exp2, full, load, store, total, where
from pointsplat.render.blending import MAX_ALPHA, MIN_ALPHA, OPAQUE
from pointsplat.render.cpu import layout as at
from pointsplat.render.cpu.sorting import sort_by_depth
from pointsplat.render.cpu.vectors import add, dot

# A canvas is one thread's copy of a tile, by block, layer and pixel. Its first four layers are RGBA, or
# their gradients. _CLEAR is the light still let through; _BEHIND, the loss's share in what is yet to come.
_ALPHA, _CLEAR, _BEHIND = 3, 4, 5
CANVAS = at.TILE**2, 6, WIDTH

_SIDE = at.TILE * at.BLOCK
_CHECK_EVERY = 32  # splats, between looks at whether a tile is finished
_PIXEL_CENTRES = (np.indices((at.BLOCK, at.BLOCK)).reshape(1, 2, WIDTH) + 0.5).astype(np.float32)  # y, x


class Lists(NamedTuple):
    """What the tiles draw."""

    footprints: Floats  # [N, FOOTPRINT_COLUMNS]
    splats: Ints  # [E], each entry's splat
    order: Ints  # [E], each tile's entries by depth, counted from its first; filled by `composite`
    jobs: Ints  # [J, 3], a tile, its first entry and its end


class _Splat(NamedTuple):
    """A footprint as seen from one tile."""

    rows: range  # of blocks
    columns: range
    dx: Lanes  # from its centre to the tile's first block
    dy: Lanes
    kx: Lanes
    ky: Lanes
    shear: Lanes
    peak: Lanes
    colour: tuple[Lanes, Lanes, Lanes]


@inline
def _blocks(footprint: Floats, low: int, high: int, corner: int) -> range:
    first = corner // at.BLOCK
    return range(max(int(footprint[low]) - first, 0), min(int(footprint[high]) - first, at.TILE))


@inline
def _splat(footprint: Floats, left: int, top: int) -> _Splat:
    return _Splat(
        _blocks(footprint, at.TOP, at.BOTTOM, top),
        _blocks(footprint, at.LEFT, at.RIGHT, left),
        load(_PIXEL_CENTRES, 0, 1) + left - footprint[at.U],
        load(_PIXEL_CENTRES, 0, 0) + top - footprint[at.V],
        full(footprint[at.KX]),
        full(footprint[at.KY]),
        full(footprint[at.SHEAR]),
        full(footprint[at.PEAK]),
        (full(footprint[at.RED]), full(footprint[at.GREEN]), full(footprint[at.BLUE])),
    )


@inline
def _cover(splat: _Splat, row: int, column: int, clear: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Alpha, e and dy over one block."""
    dy = splat.dy + row * at.BLOCK
    e = splat.dx + column * at.BLOCK - splat.shear * dy
    alpha = splat.peak * exp2(max((splat.kx * e * e + splat.ky * dy * dy) * (-0.5 / math.log(2)), -30))
    return where((alpha >= MIN_ALPHA) & (clear > OPAQUE), min(alpha, MAX_ALPHA), 0), e, dy


@inline
def _draw(splat: _Splat, canvas: Floats) -> None:
    for row in splat.rows:
        for column in splat.columns:
            block = row * at.TILE + column
            clear = load(canvas, block, _CLEAR)
            if not any_of(clear > OPAQUE):
                continue
            weight = clear * _cover(splat, row, column, clear)[0]
            store(canvas, block, _CLEAR, clear - weight)
            for channel in range(3):
                store(canvas, block, channel, load(canvas, block, channel) + weight * splat.colour[channel])


@inline
def _draw_backward(splat: _Splat, canvas: Floats, d_footprint: Floats) -> None:
    d_colour = full(0), full(0), full(0)
    m = m_e = m_y = m_ee = m_ey = m_yy = full(0)  # moments of the gradient of log alpha
    for row in splat.rows:
        for column in splat.columns:
            block = row * at.TILE + column
            clear = load(canvas, block, _CLEAR)
            if not any_of(clear > OPAQUE):
                continue
            alpha, e, dy = _cover(splat, row, column, clear)
            weight = clear * alpha
            d_rgb = load(canvas, block, 0), load(canvas, block, 1), load(canvas, block, 2)
            share = weight * (dot(d_rgb, splat.colour) + load(canvas, block, _ALPHA))
            behind = load(canvas, block, _BEHIND) - share
            store(canvas, block, _CLEAR, clear - weight)
            store(canvas, block, _BEHIND, behind)
            d_colour = add(d_colour, d_rgb, weight)
            d = where(alpha < MAX_ALPHA, share - behind * alpha / (1 - alpha), 0)
            d_e, d_y = d * e, d * dy
            m, m_e, m_y, m_ee, m_ey, m_yy = (
                m + d,
                m_e + d_e,
                m_y + d_y,
                m_ee + d_e * e,
                m_ey + d_e * dy,
                m_yy + d_y * dy,
            )
    d_u = splat.kx * m_e
    d_shape = d_u, splat.ky * m_y - splat.shear * d_u, -0.5 * m_ee, -0.5 * m_yy, splat.kx * m_ey, m
    d_all = d_shape + d_colour
    for column in range(at.GRADIENT_COLUMNS):
        d_footprint[column] = total(d_all[column])


@inline
def _finished(canvas: Floats) -> bool:
    clearest = full(0)
    for block in range(len(canvas)):
        clearest = max(clearest, load(canvas, block, _CLEAR))
    return not any_of(clearest > OPAQUE)


@inline
def _start_tile(picture: Floats, tile: int, canvas: Floats) -> tuple[int, int, int, int]:
    """Wipes the canvas, and returns the tile's left, top, width and height in pixels."""
    columns = (picture.shape[1] + _SIDE - 1) // _SIDE
    left, top = tile % columns * _SIDE, tile // columns * _SIDE
    width, height = min(_SIDE, picture.shape[1] - left), min(_SIDE, picture.shape[0] - top)
    for block in range(len(canvas)):
        for layer in range(CANVAS[1]):
            store(canvas, block, layer, full(0))
        x = load(_PIXEL_CENTRES, 0, 1) + block % at.TILE * at.BLOCK
        y = load(_PIXEL_CENTRES, 0, 0) + block // at.TILE * at.BLOCK
        store(canvas, block, _CLEAR, where((x < width) & (y < height), 1, 0))  # or edge tiles would never finish
    return left, top, width, height


@inline
def _place(x: int, y: int) -> tuple[int, int]:
    """A pixel's block and lane."""
    return y // at.BLOCK * at.TILE + x // at.BLOCK, y % at.BLOCK * at.BLOCK + x % at.BLOCK


@inline
def _draw_tile(lists: Lists, job: int, canvas: Floats, scratch: Ints, picture: Floats) -> None:
    tile, start, end = lists.jobs[job]
    splats, order = lists.splats[start:end], lists.order[start:end]
    sort_by_depth(lists.footprints, splats, order, scratch)
    left, top, width, height = _start_tile(picture, tile, canvas)
    for i, entry in enumerate(order):
        if i % _CHECK_EVERY == 0 and _finished(canvas):
            break
        _draw(_splat(lists.footprints[splats[entry]], left, top), canvas)
    for y in range(height):
        for x in range(width):
            block, lane = _place(x, y)
            for channel in range(3):
                picture[top + y, left + x, channel] = canvas[block, channel, lane]
            picture[top + y, left + x, _ALPHA] = 1 - canvas[block, _CLEAR, lane]


@inline
def _draw_tile_backward(
    lists: Lists, job: int, canvas: Floats, picture: Floats, d_picture: Floats, d_entries: Floats
) -> None:
    tile, start, end = lists.jobs[job]
    left, top, width, height = _start_tile(picture, tile, canvas)
    for y in range(height):
        for x in range(width):
            block, lane = _place(x, y)
            for channel in range(4):
                d = d_picture[top + y, left + x, channel]
                canvas[block, channel, lane] = d
                canvas[block, _BEHIND, lane] += d * picture[top + y, left + x, channel]
    d_entries[start:end] = 0
    for i, entry in enumerate(lists.order[start:end]):
        if i % _CHECK_EVERY == 0 and _finished(canvas):
            break
        splat = _splat(lists.footprints[lists.splats[start + entry]], left, top)
        _draw_backward(splat, canvas, d_entries[start + entry])


@kernel
def composite(
    lists: Lists,
    canvases: Floats,  # [threads, *CANVAS]
    scratch: Ints,  # [threads, room to sort the fullest tile]
    picture: Floats,  # [H, W, 4], filled under the jobs' tiles
) -> None:
    counter = np.zeros(1, np.int32)
    for thread in prange(len(canvases)):
        job = next_job(counter)
        while job < len(lists.jobs):
            _draw_tile(lists, job, canvases[thread], scratch[thread], picture)
            job = next_job(counter)


@kernel
def composite_backward(
    lists: Lists,
    canvases: Floats,  # [threads, *CANVAS]
    picture: Floats,  # [H, W, 4]
    d_picture: Floats,  # [H, W, 4]
    d_entries: Floats,  # [E, GRADIENT_COLUMNS], filled
) -> None:
    counter = np.zeros(1, np.int32)
    for thread in prange(len(canvases)):
        job = next_job(counter)
        while job < len(lists.jobs):
            _draw_tile_backward(lists, job, canvases[thread], picture, d_picture, d_entries)
            job = next_job(counter)
