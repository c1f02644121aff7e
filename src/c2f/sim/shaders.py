"""The `Painter`'s shaders: OpenGL's classic lighting, for each pixel, with every lamp's shadows in one pass."""

from ctypes import CFUNCTYPE, c_char_p, c_int, c_ubyte
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from c2f.sim import gl

gl.context()  # This tells PyOpenGL which platform to load.
GL: Any = import_module("OpenGL.GL")


def _bare(name: str, *flags: Any) -> Any:
    """A uniform's setter without PyOpenGL's checks, which take a tenth of an image's time."""
    address = import_module("OpenGL.platform").PLATFORM.getExtensionProcedure(f"glUniform{name}fv".encode())
    return CFUNCTYPE(None, c_int, c_int, *flags, c_char_p)(address)


_WRITERS: dict[tuple[int, ...], Any] = {
    (3,): _bare("3"),
    (4,): _bare("4"),
    (2, 4): _bare("Matrix4x2", c_ubyte),
    (3, 3): _bare("Matrix3", c_ubyte),
    (4, 4): _bare("Matrix4", c_ubyte),
}
_VERTEX = """#version 130
uniform mat4 clip, base, lamp_clip[LAMPS];
uniform mat3 turn;
uniform mat4x2 chart;
in vec3 position, normal, color;
out vec3 at, facing, albedo;
out vec2 uv;
out vec4 in_lamp[LAMPS];
void main() {
    vec4 point = base * vec4(position, 1);
    gl_Position = clip * point;
    at = point.xyz, facing = turn * normal, albedo = color, uv = chart * vec4(position, 1);
    for (int i = 0; i < LAMPS; i++) in_lamp[i] = lamp_clip[i] * point;
}"""
_FRAGMENT = """#version 130
uniform vec3 eye, ambient, tint, finish, glow[LAMPS], origin[LAMPS];
uniform vec4 beam[LAMPS];
uniform sampler2D pattern;
uniform sampler2DShadow shadow0, shadow1, shadow2;
in vec3 at, facing, albedo;
in vec2 uv;
in vec4 in_lamp[LAMPS];
vec3 n, to_eye, body;
float power(float cosine, float exponent) {  // Within 0.01 of pow() for exponents from 5 up, and much quicker.
    float x = max(1 + (cosine - 1) * (1.5 - cosine / 2) * exponent / 32, 0);
    x *= x, x *= x, x *= x, x *= x;
    return x * x;
}
vec3 lit(int i, bool spot) {
    vec3 towards = spot ? normalize(origin[i] - at) : -beam[i].xyz;
    float slant = dot(n, towards), aim = -dot(towards, beam[i].xyz);
    float halfway = (slant + dot(n, to_eye)) * inversesqrt(2.0001 + 2 * dot(towards, to_eye));
    vec3 light = body * max(slant, 0) + (SHINY ? float(slant > 0) * finish.x * power(halfway, finish.y) : 0);
    return glow[i] * light * (spot ? float(aim > beam[i].w) * power(aim, 20) : 1);
}
void main() {
    n = normalize(facing), to_eye = normalize(eye - at), body = albedo * tint;
    vec3 light = min(ambient * body LIGHTS, 1);
    gl_FragColor = vec4(TEXTURED ? light * texture(pattern, uv).rgb : light, finish.z);
}"""
_NOTHING = "#version 130\nvoid main() {}"


class Program:
    """A pair of shaders, ready to use."""

    def __init__(self, vertex: str, fragment: str) -> None:
        self.id = GL.glCreateProgram()
        compile_shader = import_module("OpenGL.GL.shaders").compileShader
        GL.glAttachShader(self.id, compile_shader(vertex, GL.GL_VERTEX_SHADER))
        GL.glAttachShader(self.id, compile_shader(fragment, GL.GL_FRAGMENT_SHADER))
        for i, name in enumerate(("position", "normal", "color")):
            GL.glBindAttribLocation(self.id, i, name)
        GL.glLinkProgram(self.id)
        GL.glUseProgram(self.id)
        self._place = cache(lambda name: GL.glGetUniformLocation(self.id, name))
        for unit, name in enumerate(("pattern", "shadow0", "shadow1", "shadow2")):
            GL.glUniform1i(self._place(name), unit)

    def vectors(self, **values: Any) -> None:
        """Set uniforms, each a vector or a list of them."""
        for name, value in values.items():
            rows = np.array(value, "float32", ndmin=2)
            _WRITERS[rows.shape[1:]](self._place(name), len(rows), rows.tobytes())

    def matrices(self, **values: Any) -> None:
        """Set uniforms, each a matrix or a list of them."""
        for name, value in values.items():
            stack = np.array(value, "float32", ndmin=3)
            _WRITERS[stack.shape[1:]](self._place(name), len(stack), 1, stack.tobytes())


@cache
def program(lamps: tuple[tuple[bool, bool], ...] | None, shiny: bool = False, textured: bool = False) -> Program:
    """The shader for these lamps (is it a spot? has it shadows?), with no work to spare. None draws shadow maps."""
    terms = [
        f"+ lit({i}, {str(spot).lower()})" + shadows * f" * textureProj(shadow{i}, in_lamp[{i}])"
        for i, (spot, shadows) in enumerate(lamps or ())
    ]
    words = {"LAMPS": max(1, len(terms)), "LIGHTS": " ".join(terms), "SHINY": shiny, "TEXTURED": textured}
    head = "".join(f"\n#define {key} {str(v).lower() if isinstance(v, bool) else v}" for key, v in words.items())
    return Program(*(s.replace("130", "130" + head, 1) for s in (_VERTEX, _NOTHING if lamps is None else _FRAGMENT)))
