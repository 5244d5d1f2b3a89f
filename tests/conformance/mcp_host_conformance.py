"""The fixtures of @modelcontextprotocol/conformance, written as any plugin would be."""

import base64
import io
import struct
import time
import wave
import zlib
from collections import Counter
from typing import Annotated, Literal

from mcp.types import AudioContent, EmbeddedResource, ImageContent, TextResourceContents
from pydantic import BaseModel, Field, create_model

from mcp_host import Context, Found, Missing, Prompt, Resource, Tool, ToolError, hookimpl


def one_pixel():
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0)
    chunks = [header, b"IDAT" + zlib.compress(b"\0\0"), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def image():
    return ImageContent(data=base64.b64encode(one_pixel()).decode(), mime_type="image/png")


def silence():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16))
    return AudioContent(data=base64.b64encode(file.getvalue()).decode(), mime_type="audio/wav")


def embedded(uri="test://embedded-resource"):
    content = TextResourceContents(uri=uri, mime_type="text/plain", text="Embedded text.")
    return EmbeddedResource(resource=content)


def fail():
    raise ToolError("This tool always fails.")


def count(context: Context):
    for done in (0, 50, 100):
        context.progress(done, 100)
        time.sleep(0.05)


def route(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]):
    return f"Routed to {region}."


class Account(BaseModel):
    username: str
    email: str


class Defaults(BaseModel):
    name: str = "John Doe"
    age: int = 30
    score: float = 95.5
    status: Literal["active", "inactive", "pending"] = "active"
    verified: bool = True


PLAIN = {"type": "string", "enum": ["option1", "option2", "option3"]}
TITLED = [{"const": f"value{n}", "title": f"Value {n}"} for n in (1, 2, 3)]
CHOICES = {
    "type": "object",
    "properties": {
        "untitledSingle": PLAIN,
        "titledSingle": {"type": "string", "oneOf": TITLED},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
        "untitledMulti": {"type": "array", "items": PLAIN},
        "titledMulti": {"type": "array", "items": {"anyOf": TITLED}},
    },
}
NAME = create_model("Name", name=str)
CONFIRMATION = create_model("Confirmation", ok=bool)

TEXT = {"type": "string"}
CONTACT = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {
        "address": {
            "$anchor": "addressDef",
            "type": "object",
            "properties": {"street": TEXT, "city": TEXT},
        }
    },
    "properties": {
        "name": TEXT,
        "address": {"$ref": "#/$defs/address"},
        "contactMethod": {"type": "string", "enum": ["phone", "email"]},
        "phone": TEXT,
        "email": TEXT,
    },
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": False,
}


def sign_up(message: str, context: Context):
    return f"Answer: {context.ask(message, Account)}"


def asking(**forms):
    """A function that asks for each form in turn, under its key."""

    def ask(context: Context):
        answers = [context.ask(f"Fill in {key}.", form, key=key) for key, form in forms.items()]
        return f"state-ok: {answers}"

    return ask


TOOLS = {
    "simple_text": lambda: "Simple text.",
    "image_content": image,
    "audio_content": silence,
    "embedded_resource": lambda: embedded(),
    "multiple_content_types": lambda: ["Three kinds of content:", image(), embedded()],
    "error_handling": fail,
    "tool_with_progress": count,
    "logging_tool": lambda: "Nothing was logged to the client.",
    "custom_header": route,
    "elicitation": sign_up,
    "elicitation_sep1034_defaults": asking(defaults=Defaults),
    "elicitation_sep1330_enums": asking(choices=CHOICES),
    "streaming_elicitation": asking(user_name=NAME),
    "input_required_result_elicitation": asking(user_name=NAME),
    "input_required_result_request_state": asking(confirm=CONFIRMATION),
    "input_required_result_tampered_state": asking(confirm=CONFIRMATION),
    "input_required_result_multi_round": asking(step1=NAME, step2=create_model("Hue", color=str)),
}


def with_arguments(arg1: str, arg2: str):
    return f"arg1={arg1!r}, arg2={arg2!r}"


def with_resource(resourceUri: str):  # noqa: N803 - the suite's spelling
    return [embedded(resourceUri), "Work on the resource above."]


PROMPTS = {
    "simple_prompt": lambda: "A simple prompt.",
    "prompt_with_embedded_resource": with_resource,
    "prompt_with_image": lambda: [image(), "Describe the image above."],
    "input_required_result_prompt": asking(user_context=create_model("About", context=str)),
}


def record(id: str):
    return {"id": id, "templateTest": True, "data": f"Data for ID: {id}"}


def fixture(kind, name, function, **options):
    return kind(function, name=name, description=f"The fixture {name}.", **options)


class Conformance:
    """What the official conformance suite expects to find on a server."""

    def __init__(self):
        self.flips = Counter()

    @hookimpl
    def mcp_detect(self):
        off = Missing("It is switched off.", "Call its trigger.")
        kinds = ("tool", "prompt")
        return {f"conformance.{kind}": Found() if self.flips[kind] % 2 else off for kind in kinds}

    @hookimpl
    def mcp_tools(self, host):
        def flip(kind):
            self.flips[kind] += 1
            host.refresh()

        return [
            *(fixture(Tool, f"test_{name}", function) for name, function in TOOLS.items()),
            fixture(Tool, "test_trigger_tool_change", lambda: flip("tool")),
            fixture(Tool, "test_trigger_prompt_change", lambda: flip("prompt")),
            fixture(Tool, "test_switched", lambda: "On.", requires="conformance.tool"),
            fixture(Tool, "test_missing_capability", lambda: "Ran.", requires_client="sampling"),
            fixture(Tool, "json_schema_2020_12_tool", lambda **given: given, input_schema=CONTACT),
        ]

    @hookimpl
    def mcp_resources(self):
        return [
            fixture(Resource, "text", lambda: "Static text.", uri="test://static-text"),
            fixture(Resource, "png", one_pixel, uri="test://static-binary", mime_type="image/png"),
            fixture(Resource, "watched", lambda: "Watched text.", uri="test://watched-resource"),
            fixture(Resource, "record", record, uri="test://template/{id}/data"),
        ]

    @hookimpl
    def mcp_prompts(self):
        places = {"arg1": lambda: ["paris", "park", "rome"]}
        return [
            *(fixture(Prompt, f"test_{name}", function) for name, function in PROMPTS.items()),
            fixture(Prompt, "test_prompt_with_arguments", with_arguments, complete=places),
            fixture(Prompt, "test_switched", lambda: "On.", requires="conformance.prompt"),
        ]
