SELECT * FROM snb.is4_message(:messageId)
