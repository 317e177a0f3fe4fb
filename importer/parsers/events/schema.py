"""Protobuf message classes from a short table, so that neither tensorboard nor wandb has to be installed."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any


def on_first_use(fields_by_message: Mapping[str, str]) -> Callable[[], dict[str, Any]]:
    """Most commands read no event file, and need not wait for protobuf."""
    return cache(lambda: _messages(fields_by_message))


def _messages(fields_by_message: Mapping[str, str]) -> dict[str, Any]:
    """Each field is `name=number:type`, with `*` after one that repeats. Fields that are not listed are skipped.

    Text is declared as `bytes`, so that one invalid character does not cost its record.
    """
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="schema.proto", syntax="proto2")
    for name, fields in fields_by_message.items():
        message = file.message_type.add(name=name)
        for declaration in fields.split():
            field_name, number, kind = declaration.removesuffix("*").replace("=", ":").split(":")
            label = kinds.LABEL_REPEATED if declaration.endswith("*") else kinds.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=int(number), label=label)
            if kind in fields_by_message:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = kinds.Type.Value(f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in fields_by_message}


def text(field: bytes) -> str:
    return field.decode(errors="replace")
