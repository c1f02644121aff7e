"""Light transport for the ``path`` renderer, on Mitsuba 3's ray tracing and rough plastic.

Mitsuba's own path integrator picks one lamp at random for each sample, which takes many samples to average out.
Here each sample sees every lamp, then follows one reflected ray to the sky or to a surface that bounces light back.
All that changes between images is kernel data, so the kernel is compiled once and then comes from Dr.Jit's cache.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import trimesh

from c2f.errors import C2FError
from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array
from c2f.sim.look import Look
from c2f.sim.view import LAYER_HEIGHT

try:
    import drjit
    import mitsuba
except ImportError:
    raise C2FError("The path renderer needs Mitsuba 3. In c2f's folder, run: pip install '.[path]'") from None

mi: Any = mitsuba  # Its types exist only once a variant is set.
dr: Any = drjit
_LEAST_LLVM = 17  # Older ones abort the process on Dr.Jit's minimum and maximum.
_TABLE_FACES = 2
_GOLDEN = 0.6180339887
# Irrational steps of four dithers, along a row and down a column.
_DITHER = (0.7548777, 0.5698403, 0.5545497, 0.381966), (0.5698403, 0.2451223, 0.308517, 0.707107)


class Lamp(NamedTuple):
    """A glowing disc that throws a cone of light. Base frame, metres."""

    position: Array
    axis: Array
    radius: float
    color: Array  # As a share of white on a facing surface at ``reach``.
    reach: float
    cone_deg: float  # From the axis to the rim.


@cache
def _start() -> None:
    """Choose the first variant that can build a scene."""
    dr.set_thread_count(1)  # Work is spread a process a core.
    for variant in ("cuda_ad_rgb", "llvm_ad_rgb"):
        try:
            mi.set_variant(variant)
            if variant.startswith("llvm") and dr.detail.llvm_version()[0] < _LEAST_LLVM:
                break
            mi.load_dict({"type": "scene", "probe": {"type": "cube"}}, parallel=False)
            return
        except (ImportError, RuntimeError):
            continue
    raise C2FError(f"The path renderer needs CUDA, or LLVM {_LEAST_LLVM} or newer: sudo apt install libllvm19")


def _data(kind: Any, value: Any) -> Any:
    """A value that the kernel reads, rather than one that is compiled into it."""
    variable = kind(np.asarray(value).tolist())
    dr.make_opaque(variable)
    return variable


def _fraction(x: Any) -> Any:
    return x - dr.floor(x)


class _Source:
    """A `Lamp` in the kernel."""

    def __init__(self, lamp: Lamp) -> None:
        self.position, self.color = _data(mi.Point3f, lamp.position), _data(mi.Color3f, lamp.color * lamp.reach**2)
        self.frame, self.radius = mi.Frame3f(_data(mi.Vector3f, lamp.axis)), _data(mi.Float, lamp.radius)
        self.rim = _data(mi.Float, np.cos(np.radians(lamp.cone_deg)))

    def shine(self, point: Any, disc: Any) -> tuple[Any, Any]:
        """The direction from ``point`` to a point of the unit ``disc``, and the light that comes unless shadowed."""
        offset = self.position + self.frame.to_world(mi.Vector3f(disc.x, disc.y, 0)) * self.radius - point
        towards = dr.normalize(offset)
        inside = dr.clip((-dr.dot(towards, self.frame.n) - self.rim) / (0.2 * (1 - self.rim)) + 0.5, 0, 1)
        return towards, self.color * inside / dr.squared_norm(offset)


class Tracer:
    """Renders ``meshes``: the table's two faces, the two parts, then all else. Each has one of the RGB ``colors``."""

    def __init__(self, meshes: Sequence[trimesh.Trimesh], colors: Array, look: Look, samples: int) -> None:
        _start()
        self._look, self._samples = look, samples
        vertex_counts = [len(mesh.vertices) for mesh in meshes]
        starts = np.cumsum([0, *vertex_counts])
        faces = np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)])
        vertices = np.concatenate([mesh.vertices for mesh in meshes])
        layers = np.zeros((len(vertices), 2), "float32")
        layers[starts[1] : starts[3], 0] = vertices[starts[1] : starts[3], 2] / LAYER_HEIGHT
        world = mi.Mesh("world", len(vertices), len(faces), has_vertex_normals=True, has_vertex_texcoords=True)
        buffers = mi.traverse(world)
        buffers["faces"], buffers["vertex_texcoords"] = faces.astype("uint32").ravel(), layers.ravel()
        buffers["vertex_positions"] = vertices.astype("float32").ravel()
        buffers.update()
        self._scene = mi.load_dict({"type": "scene", "world": world}, parallel=False)
        self._buffers = mi.traverse(self._scene)
        self._colors = mi.Float(np.repeat(colors, [len(mesh.faces) for mesh in meshes], 0).astype("float32").ravel())
        self._table = mi.Texture2f(mi.TensorXf(look.table.astype("float32") / 255), False, wrap_mode=dr.WrapMode.Repeat)
        # One material serves every colour: its red channel is the body's reflection and its green the coat's.
        self._plastic = mi.load_dict(
            {
                "type": "roughplastic",
                "distribution": "ggx",
                "alpha": float(0.4 - 0.32 * look.gloss),
                "diffuse_reflectance": {"type": "rgb", "value": [1, 0, 0]},
                "specular_reflectance": {"type": "rgb", "value": [0, 1, 0]},
            },
            parallel=False,
        )
        # The rough coat swallows up to a third of the body's light, but a look's colours are what is seen.
        facing = dr.zeros(mi.SurfaceInteraction3f)
        facing.wi = mi.Vector3f(0, 0, 1)
        self._gain = 1 / (np.pi * self._plastic.eval(mi.BSDFContext(), facing, facing.wi).x[0])

    def move(self, vertices: Array, normals: Array) -> None:
        """Set the base-frame (n, 3) vertices and normals of all meshes."""
        self._buffers["world.vertex_positions"] = vertices.astype("float32").ravel()
        self._buffers["world.vertex_normals"] = normals.astype("float32").ravel()
        self._buffers.update()

    def render(self, camera: Pinhole, base_from_camera: Array, lamps: Sequence[Lamp], seed: int) -> Array:
        """(h, w, 3) uint8, linear in light."""
        count, width = self._samples, _data(mi.UInt32, camera.width)
        lane = dr.arange(mi.UInt32, camera.width * camera.height * count)
        pixel, sample = lane // count, mi.Float(lane % count)
        row = mi.UInt32((mi.Float(pixel) + 0.5) / mi.Float(width))
        xy = mi.Point2f(mi.Float(pixel - row * width), mi.Float(row))
        # Every pixel has the same lattice of samples, so edges carry no noise.
        lattice = _fraction((mi.Point2f(sample, sample * (round(count * _GOLDEN) | 1)) + 0.5) / count)
        slope = (xy + lattice - _data(mi.Point2f, (camera.cx + 0.5, camera.cy + 0.5))) / _data(
            mi.Point2f, (camera.fx, camera.fy)
        )
        x, y, z, origin = (_data(mi.Vector3f, column) for column in base_from_camera[:3].T)
        ray = mi.Ray3f(mi.Point3f(origin), dr.normalize(slope.x * x + slope.y * y + z))
        # Neighbours shift the lattice far apart, so what noise the light has is too fine to survive the lens's blur.
        cell = xy - _data(mi.Point2f, np.floor((camera.cx, camera.cy)))
        phases = _data(mi.Vector4f, np.random.default_rng(seed % 2**32).random(4))
        shift = _fraction(cell.x * mi.Vector4f(_DITHER[0]) + cell.y * mi.Vector4f(_DITHER[1]) + phases)
        spot = _fraction(lattice + mi.Point2f(shift.x, shift.y + dr.floor(shift.z * count)) / count)
        choice = _fraction((sample * 3 + shift.w + dr.floor(_fraction(shift.x + shift.y) * count)) / count)
        light = self._light(ray, spot, choice, [_Source(lamp) for lamp in lamps])
        dr.eval(light)
        means = np.stack([dr.block_sum(channel, count).numpy() for channel in light], axis=-1) * (255 / count)
        return np.clip(means + 0.5, 0, 255).astype("uint8").reshape(camera.height, camera.width, 3)

    def _light(self, ray: Any, spot: Any, choice: Any, sources: Sequence[_Source]) -> Any:
        """The light that comes back along each ray, as a share of white.

        ``spot``, in the unit square, aims the rays. ``choice``, from 0 to 1, picks between lobes and between lamps.
        """
        scene, context, sky = self._scene, mi.BSDFContext(), _data(mi.Color3f, self._look.ambient)
        hit = scene.ray_intersect(ray, mi.RayFlags.All, True)
        seen, on_table = hit.is_valid(), hit.prim_index < _TABLE_FACES
        lines = 1 - _data(mi.Float, self._look.layer_lines) * dr.square(dr.sin(dr.pi * hit.uv.x))
        grain = self._table.eval(hit.p.xy / _data(mi.Float, self._look.table_tile), seen & on_table)
        body = dr.select(on_table, mi.Color3f(grain), dr.gather(mi.Color3f, self._colors, hit.prim_index, seen) * lines)
        body *= _data(mi.Float, self._gain)
        coat = dr.select(on_table, 0.0, 1.0)

        light, disc = mi.Color3f(0), mi.warp.square_to_uniform_disk(spot)
        for source in sources:
            towards, arriving = source.shine(hit.p, disc)
            lobes = dr.pi * self._plastic.eval(context, hit, hit.to_local(towards), seen)
            lit = seen & (lobes.x * arriving.x > 0)
            lit &= ~scene.ray_test(hit.spawn_ray(towards), True, lit)
            light += dr.select(lit, (body * lobes.x + coat * lobes.y) * arriving, 0)

        scatter, lobes = self._plastic.sample(context, hit, choice, spot, seen)
        bounce = scene.ray_intersect(hit.spawn_ray(hit.to_world(scatter.wo)), mi.RayFlags.Minimal, False, seen)
        arriving = dr.select(bounce.is_valid(), self._glow(bounce, spot, choice, sources, sky), sky)
        return dr.select(seen, light + (body * lobes.x + coat * lobes.y) * arriving, sky)

    def _glow(self, hit: Any, spot: Any, choice: Any, sources: Sequence[_Source], sky: Any) -> Any:
        """The light that leaves a matt surface, from one shadow ray to the sky or a lamp, chosen by brightness."""
        towards, chosen = mi.Frame3f(hit.n).to_world(mi.warp.square_to_cosine_hemisphere(spot.yx)), sky
        total = dr.sum(sky) + 1e-9
        for source in sources:
            direction, arriving = source.shine(hit.p, mi.Point2f(0))
            arriving *= dr.maximum(dr.dot(direction, hit.n), 0)
            total += dr.sum(arriving)
            share = dr.sum(arriving) / total
            taken = choice < share
            towards, chosen = dr.select(taken, direction, towards), dr.select(taken, arriving, chosen)
            choice = dr.select(taken, choice / share, (choice - share) / (1 - share))
        lit = hit.is_valid()
        lit &= ~self._scene.ray_test(hit.spawn_ray(towards), False, lit)
        return dr.select(
            lit, dr.gather(mi.Color3f, self._colors, hit.prim_index, lit) * chosen * total / (dr.sum(chosen) + 1e-9), 0
        )
