from pydantic import BaseModel


class Facts(BaseModel):
    pass
