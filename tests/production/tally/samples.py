from tally import settings_pb2


def settings(factor):
    message = settings_pb2.Settings()
    message.factor.value = factor
    message.example.int_val.append(7)
    return message.SerializeToString()
