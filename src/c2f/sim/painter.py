"""The rasteriser of training images. It lights a scene as MuJoCo's does, but in one pass that also gives the labels.

MuJoCo draws the scene again for each light that casts a shadow, and once more for depth.
"""

import ctypes
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np
import trimesh

from c2f.geometry.camera import Pinhole
from c2f.geometry.pose import Array, cross_matrix, invert
from c2f.sim import gl
from c2f.sim.shaders import GL, program

NEAR, FAR = 0.03, 30.0


class Shape(NamedTuple):
    """A mesh that a `Painter` holds."""

    array: int
    indices: int


@dataclass(frozen=True, eq=False)
class Body:
    """One thing in a scene."""

    shape: Shape
    base_from_body: Array  # It may stretch.
    color: Array  # RGB from 0 to 1, times that of the vertices.
    specular: float = 0.0
    shininess: float = 64.0
    texture: int = 0  # None, or one of the painter's.
    chart: Array = field(default_factory=lambda: np.eye(2, 4))  # From the shape's points to the texture's.
    casts: bool = True
    marked: bool = False


class Lamp(NamedTuple):
    """A distant light or, with a cone, a spot. Its shadows reach this far to each side of its axis."""

    position: Array
    direction: Array
    color: Array
    reach: float = 0.0  # No shadows.
    cone_deg: float = 0.0


class Painting(NamedTuple):
    """What a camera sees."""

    color: Array  # (h, w, 3) uint8.
    depth: Array  # (h, w) float32 z in metres.
    marked: Array  # (h, w) uint8: how much of the pixel shows marked bodies.


def _projection(camera: Pinhole, near: float, far: float) -> Array:
    """To OpenGL's clip space, upside down, so that rows are read from the top."""
    (width, height), span = (camera.width, camera.height), far - near
    return np.array(
        [
            [2 * camera.fx / width, 0, (2 * camera.cx + 1) / width - 1, 0],
            [0, 2 * camera.fy / height, (2 * camera.cy + 1) / height - 1, 0],
            [0, 0, (far + near) / span, -2 * far * near / span],
            [0, 0, 1, 0],
        ]
    )


def _lamp_clip(lamp: Lamp) -> Array:
    x, y, z = lamp.direction
    side = np.array([-y, x, 0] if abs(z) < 0.999 else [0, -z, y])
    side /= np.linalg.norm(side)
    view = np.eye(4)
    view[:3, :3] = side, cross_matrix(lamp.direction) @ side, lamp.direction
    view[:3, 3] = -view[:3, :3] @ lamp.position
    if lamp.cone_deg:
        focal = 0.5 / np.tan(np.radians(lamp.cone_deg))
        return _projection(Pinhole(1, 1, focal, focal, 0, 0), 0.1, 3) @ view
    scale = np.diag([1 / lamp.reach, 1 / lamp.reach, 1 / (8 * lamp.reach), 1])
    scale[2, 3] = -1
    return scale @ view


@cache
def _canvas(width: int, height: int, samples: int) -> int:
    frame = GL.glGenFramebuffers(1)
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, frame)
    for kind, role in ((GL.GL_RGBA8, GL.GL_COLOR_ATTACHMENT0), (GL.GL_DEPTH_COMPONENT32F, GL.GL_DEPTH_ATTACHMENT)):
        GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, buffer := GL.glGenRenderbuffers(1))
        GL.glRenderbufferStorageMultisample(GL.GL_RENDERBUFFER, samples, kind, width, height)
        GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, role, GL.GL_RENDERBUFFER, buffer)
    return frame


@cache
def _shadow_map(lamp: int, size: int) -> tuple[int, int]:
    """A framebuffer and its texture. Beyond its edge nothing is in shadow."""
    frame, texture, flat = GL.glGenFramebuffers(1), GL.glGenTextures(1), GL.GL_TEXTURE_2D
    GL.glBindTexture(flat, texture)
    GL.glTexImage2D(flat, 0, GL.GL_DEPTH_COMPONENT16, size, size, 0, GL.GL_DEPTH_COMPONENT, GL.GL_FLOAT, None)
    GL.glTexParameteri(flat, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
    GL.glTexParameteri(flat, GL.GL_TEXTURE_COMPARE_MODE, GL.GL_COMPARE_REF_TO_TEXTURE)
    GL.glTexParameteri(flat, GL.GL_TEXTURE_WRAP_S, GL.GL_CLAMP_TO_BORDER)
    GL.glTexParameteri(flat, GL.GL_TEXTURE_WRAP_T, GL.GL_CLAMP_TO_BORDER)
    GL.glTexParameterfv(flat, GL.GL_TEXTURE_BORDER_COLOR, [1, 1, 1, 1])
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, frame)
    GL.glFramebufferTexture2D(GL.GL_FRAMEBUFFER, GL.GL_DEPTH_ATTACHMENT, flat, texture, 0)
    GL.glDrawBuffer(GL.GL_NONE)
    return frame, texture


def _draw(shape: Shape) -> None:
    GL.glBindVertexArray(shape.array)
    GL.glDrawElements(GL.GL_TRIANGLES, shape.indices, GL.GL_UNSIGNED_INT, None)


def _free(held: list[tuple[Any, int]]) -> None:
    gl.context().make_current()
    for delete, name in held:
        delete(1, [name])


class Painter:
    """Holds meshes and textures, and draws scenes of them under at most three lamps. Use it from one thread."""

    def __init__(self) -> None:
        self._held: list[tuple[Any, int]] = []
        weakref.finalize(self, _free, self._held).atexit = False

    def shape(self, mesh: trimesh.Trimesh, colors: Array | None = None) -> Shape:
        """Take in a mesh, and its vertices' RGB from 0 to 1."""
        gl.context().make_current()
        colors = np.ones_like(mesh.vertices) if colors is None else colors
        array, (points, faces) = GL.glGenVertexArrays(1), GL.glGenBuffers(2)
        self._held += [(GL.glDeleteVertexArrays, array), (GL.glDeleteBuffers, points), (GL.glDeleteBuffers, faces)]
        GL.glBindVertexArray(array)
        for role, buffer, data in (
            (GL.GL_ARRAY_BUFFER, points, np.hstack([mesh.vertices, mesh.vertex_normals, colors]).astype("float32")),
            (GL.GL_ELEMENT_ARRAY_BUFFER, faces, np.array(mesh.faces, "uint32")),
        ):
            GL.glBindBuffer(role, buffer)
            GL.glBufferData(role, np.asarray(data), GL.GL_STATIC_DRAW)
        for i in range(3):
            GL.glEnableVertexAttribArray(i)
            GL.glVertexAttribPointer(i, 3, GL.GL_FLOAT, False, 36, ctypes.c_void_p(12 * i))
        GL.glBindVertexArray(0)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, 0)
        return Shape(array, mesh.faces.size)

    def texture(self, image: Array, replacing: int = 0) -> int:
        """Take in an (h, w, 3) uint8 image, which repeats. Its width is a multiple of four."""
        gl.context().make_current()
        name, flat = replacing or GL.glGenTextures(1), GL.GL_TEXTURE_2D
        if not replacing:
            self._held.append((GL.glDeleteTextures, name))
        GL.glActiveTexture(GL.GL_TEXTURE0)
        GL.glBindTexture(flat, name)
        GL.glTexImage2D(flat, 0, GL.GL_RGBA8, *image.shape[1::-1], 0, GL.GL_RGB, GL.GL_UNSIGNED_BYTE, image)
        GL.glTexParameteri(flat, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
        return name

    def paint(
        self,
        camera: Pinhole,
        base_from_camera: Array,
        bodies: Sequence[Body],
        ambient: Array,
        lamps: Sequence[Lamp],
        shadow_pixels: int,
        multisample: bool,
    ) -> Painting:
        """Draw the bodies; near ones first is quickest."""
        gl.context().make_current()
        theirs = GL.glGetIntegerv(GL.GL_FRAMEBUFFER_BINDING)  # MuJoCo's state is put back after.
        GL.glPushAttrib(GL.GL_ALL_ATTRIB_BITS)
        try:
            for setting in (GL.GL_BLEND, GL.GL_SCISSOR_TEST, GL.GL_STENCIL_TEST):
                GL.glDisable(setting)
            for setting in (GL.GL_DEPTH_TEST, GL.GL_CULL_FACE, GL.GL_MULTISAMPLE):
                GL.glEnable(setting)
            GL.glClipControl(GL.GL_LOWER_LEFT, GL.GL_NEGATIVE_ONE_TO_ONE)
            GL.glFrontFace(GL.GL_CW)
            GL.glDepthFunc(GL.GL_LESS)
            GL.glClearDepth(1)
            GL.glClearColor(0, 0, 0, 0)
            charts = [self._shade(i, lamp, bodies, shadow_pixels) for i, lamp in enumerate(lamps)]
            GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, _canvas(camera.width, camera.height, 4 * multisample))
            GL.glViewport(0, 0, camera.width, camera.height)
            GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
            GL.glCullFace(GL.GL_BACK)
            self._light(camera, base_from_camera, bodies, ambient, lamps, charts)
            return self._read(camera.width, camera.height, multisample)
        finally:
            GL.glUseProgram(0)
            GL.glBindVertexArray(0)
            GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, theirs)
            GL.glPopAttrib()

    def _shade(self, index: int, lamp: Lamp, bodies: Sequence[Body], size: int) -> Array:
        """Draw a lamp's shadow map, and return the matrix into it. Back faces cast, so lit ones need no bias."""
        if not lamp.reach:
            return np.eye(4)
        GL.glActiveTexture(GL.GL_TEXTURE1 + index)
        (frame, texture), clip, shader = _shadow_map(index, size), _lamp_clip(lamp), program(None)
        GL.glBindTexture(GL.GL_TEXTURE_2D, texture)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, frame)
        GL.glViewport(0, 0, size, size)
        GL.glClear(GL.GL_DEPTH_BUFFER_BIT)
        GL.glCullFace(GL.GL_FRONT)
        GL.glUseProgram(shader.id)
        shader.matrices(clip=clip)
        for body in bodies:
            if body.casts:
                shader.matrices(base=body.base_from_body)
                _draw(body.shape)
        return (clip + clip[3]) / 2

    def _light(
        self,
        camera: Pinhole,
        base_from_camera: Array,
        bodies: Sequence[Body],
        ambient: Array,
        lamps: Sequence[Lamp],
        charts: list[Array],
    ) -> None:
        clip = _projection(camera, NEAR, FAR) @ invert(base_from_camera)
        kinds, ready = tuple((lamp.cone_deg > 0, lamp.reach > 0) for lamp in lamps), set()
        turns = np.linalg.inv([body.base_from_body[:3, :3].T for body in bodies])
        GL.glActiveTexture(GL.GL_TEXTURE0)
        for body, turn in zip(bodies, turns, strict=True):
            shader = program(kinds, bool(body.specular > 0), bool(body.texture))
            GL.glUseProgram(shader.id)
            if shader not in ready:
                ready.add(shader)
                shader.matrices(clip=clip)
                shader.vectors(eye=base_from_camera[:3, 3], ambient=ambient)
                if lamps:
                    shader.matrices(lamp_clip=charts)
                    shader.vectors(
                        glow=[lamp.color for lamp in lamps],
                        origin=[lamp.position for lamp in lamps],
                        beam=[(*lamp.direction, np.cos(np.radians(lamp.cone_deg))) for lamp in lamps],
                    )
            shader.matrices(base=body.base_from_body, turn=turn)
            shader.vectors(tint=body.color, finish=(body.specular, body.shininess, body.marked))
            if body.texture:
                shader.matrices(chart=body.chart)
                GL.glBindTexture(GL.GL_TEXTURE_2D, body.texture)
            _draw(body.shape)

    def _read(self, width: int, height: int, multisample: bool) -> Painting:
        if multisample:
            source, plain = _canvas(width, height, 4), _canvas(width, height, 0)
            GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, source)
            GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, plain)
            both = GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT
            GL.glBlitFramebuffer(0, 0, width, height, 0, 0, width, height, both, GL.GL_NEAREST)
            GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, plain)
        rgba, far = np.empty((height, width, 4), "uint8"), np.empty((height, width), "float32")
        GL.glReadPixels(0, 0, width, height, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, rgba)
        GL.glReadPixels(0, 0, width, height, GL.GL_DEPTH_COMPONENT, GL.GL_FLOAT, far)
        return Painting(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), NEAR * FAR / (FAR - far * (FAR - NEAR)), rgba[..., 3])
